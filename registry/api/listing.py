"""The methods of `Registry` for the commands in `registry.cli.listing`."""

import pandas as pd

from registry.api.frames import Methods, frame
from registry.model.choices import File, Names, PipKind, Target, ToolFormat, TrackFormat
from registry.services.answers import Selection
from registry.services.listing import analyses, loci, pips, sets, variant
from registry.thresholds import DEFAULT_LEVEL


class ListingMethods(Methods):
    def analyses(
        self,
        *names: Names,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """List the analyses and their labels.

        Args:
            names: The analyses; all of them if none is named.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            A row for each analysis: `analysis`, `version`, its labels (`ancestry`, `method`,
            `model`, `prior`, `study`, `trait`, `sample_size`, `build`, `method_version`,
            `ld_reference`, `includes`), the `parent` that it was re-weighted from, the `action`
            that made this version and its `reason`, `stored_by`, `stored_at`, and its numbers of
            `loci` and listed `variants`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(analyses(selection, *names))

    def loci(
        self,
        *analyses: Names,
        pip: PipKind | None = None,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """List each analysis's loci, with their status and quality flags.

        Args:
            analyses: The analyses; all of them if none is named.
            pip: Which PIPs to add up. See `Registry`.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            A row for each `analysis`, `locus` and `trait`: `chrom`, `start_pos`, `end_pos`,
            `status`, the numbers of `candidates` analysed and of variants `listed`, `members_only`,
            the number of usable 95% `sets`, their `default_target`, `pip_sum`, the `pip_kind` that
            it adds up, the tool's `pip_definition`, `prior` and `flags`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(loci(selection, *analyses, pip=pip))

    def pips(
        self,
        analysis: str,
        *,
        min_pip: float = 0.0,
        pip: PipKind | None = None,
        annotation: Names | None = None,
        output: File | None = None,
        format: TrackFormat | None = None,
        fasta: File | None = None,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """List an analysis's posterior inclusion probabilities, by locus and position.

        Args:
            analysis: The analysis: NAME, or NAME@2 for an earlier version.
            min_pip: Leave out variants whose PIP is below this.
            pip: Which PIP `min_pip` is applied to. See `Registry`.
            annotation: Stored annotations, each of which adds columns. See `Registry`.
            output: Write the variants to this .vcf, .bed or .bedGraph file, each also as .gz.
            format: The file's format, if its name has no suffix.
            fasta: The reference genome, which says which allele is the reference in a VCF.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            A row for each `analysis`, `locus`, `trait` and `variant`: `rsid`, the tool's own `pip`,
            `pip_kept` over its kept signals only, `chrom`, `pos`, `ref`, `alt`, `effect_allele`,
            `z`, `beta`, `se`, `neg_log10_p`, `frequency` and `log_bf` (natural log). Alleles are
            empty where the files do not say which is which.
            With `output`, one row: the `file`, its `format` and its number of `records`.
        """
        selection = Selection(
            self._db, release, locus, ancestry, trait, study, method, genes, annotation
        )
        return frame(
            pips(
                selection,
                analysis,
                min_pip=min_pip,
                pip=pip,
                output=output,
                format=format,
                fasta=fasta,
            )
        )

    def sets(
        self,
        *analyses: Names,
        level: float = DEFAULT_LEVEL,
        target: Target | None = None,
        members: bool = False,
        include_ties: bool = False,
        all_signals: bool = False,
        count: int | None = None,
        annotation: Names | None = None,
        output: File | None = None,
        format: ToolFormat | None = None,
        fasta: File | None = None,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """Give credible sets, each with its target and the coverage that it reached.

        Args:
            analyses: The analyses; all of them if none is named.
            level: The probability that a set must reach.
            target: The kind of set, named for the event whose probability is its coverage.
                By default, each result's own kind.
            members: Give a row for each member.
            include_ties: Add variants that tie with the last member.
            all_signals: Include effects that the tool discarded, and reported sets of every level.
            count: Give FINEMAP's sets for this number of causal variants.
            annotation: Stored annotations, each of which adds columns. See `Registry`.
            output: Write the members to this .vcf, .bed or .bedGraph file, each also as .gz.
            format: "flames" makes `output` a folder for FLAMES, and "open-targets" a Parquet file
                for gentropy.
            fasta: The reference genome, which says which allele is the reference.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            A row for each set: `analysis`, `ancestry`, `locus`, `trait`, `signal`, `target`,
            `level`, `size`, `coverage`, `reached`, `expected_causal` (the members' PIP sum, which
            is not a coverage), `p_any` and its `basis`, `minimal`, `lead`, `span_bp`,
            `ties_left_out`, `purity`, `causal_count`, whether the signal was `derived` from
            configurations, `flags` and the list of `members`. A combined signal has the analyses
            that it `rests_on`, and `p_same`.
            A member's row has its `rank`, `variant`, `pos`, `probability` within the signal, and
            the tool's own `pip`; `rsid`, `chrom`, `ref`, `alt`, `effect_allele` and `other_allele`
            where they are known; and the marginal `z`, `beta`, `se`, `p`, `p_text`, `neg_log10_p`
            and `frequency`. A joint fit adds those of each ancestry, such as `beta_EUR`.
            With `output`, one row: the `file`, its `format` and its number of `records`.
        """
        selection = Selection(
            self._db, release, locus, ancestry, trait, study, method, genes, annotation
        )
        return frame(
            sets(
                selection,
                *analyses,
                level=level,
                target=target,
                members=members,
                include_ties=include_ties,
                all_signals=all_signals,
                count=count,
                output=output,
                format=format,
                fasta=fasta,
            )
        )

    def variant(
        self,
        id: Names,
        *,
        level: float = DEFAULT_LEVEL,
        pip: PipKind | None = None,
        annotation: Names | None = None,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """Show variants in every analysis, with the sets that hold them.

        Args:
            id: An rsID, coordinates or any other ID, or a list of them. Those of a list that no
                analysis has are named in a warning.
            level: The probability that a set must reach.
            pip: Which PIP to give. See `Registry`.
            annotation: Stored annotations, each of which adds columns. See `Registry`.
            release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            A row for each result that lists or spans a variant, and for each set that holds it:
            `analysis`, `ancestry`, `locus`, `trait`, `variant`, `rsid`, `status`, `pip`,
            `pip_kind`, `odds`, `in_set`, `target`, `signal`, `set_size`, `rank`, `probability`,
            `ref`, `alt`, `effect_allele`, `z`, `beta`, `se`, `neg_log10_p`, `frequency`, `log_bf`,
            `build`, the ID `as_written` in the file, and the ID that was `asked` for.
        """
        selection = Selection(
            self._db, release, locus, ancestry, trait, study, method, genes, annotation
        )
        return frame(variant(selection, id, level=level, pip=pip))
