"""The methods of `Registry` for the commands in `registry.cli.annotations`."""

import pandas as pd

from registry.api.frames import Methods, frame
from registry.model.choices import File, Names, PipKind
from registry.readers.files.source import TableInput
from registry.services.annotations import annotations, enrichment, shortlist
from registry.services.answers import Selection
from registry.services.curation.annotating import annotate
from registry.thresholds import DEFAULT_LEVEL


class AnnotationsMethods(Methods):
    def annotate(
        self,
        file: TableInput,
        *,
        name: str,
        build: str,
        value: str | None = None,
        as_genes: bool = False,
        complete: bool = False,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Store regions, genes or values by variant, for every analysis of that build.

        Args:
            file: BED, narrowPeak, GTF, GFF3, VEP's output, a VCF with CSQ or ANN, or a table or
                DataFrame of variants, of rsIDs, or of regions with `chrom`, `start` and `end`.
                Those regions count as BED does.
            name: The annotation's name, and that of its column.
            build: The file's genome build, such as "GRCh38".
            value: The column that holds the values. For BED: name, score, signal or none.
            as_genes: Take the regions of a BED file for genes.
            complete: Count a variant that the table does not list as not annotated.
            replace: Store the file as the annotation's next version.

        Returns:
            Its row of `annotations`, with the `action` that was taken.
        """
        return frame(
            annotate(
                self._db,
                file,
                name=name,
                build=build,
                value=value,
                as_genes=as_genes,
                complete=complete,
                replace=replace,
            )
        )

    def annotations(self, *names: Names, release: str | None = None) -> pd.DataFrame:
        """List the stored annotations.

        Args:
            names: Annotations, as NAME or NAME@2; all of them if none is named.
            release: List those of this release.

        Returns:
            A row for each: `annotation`, `version`, `kind`, `value_type`, `complete`, `entries`,
            `build`, `file`, `sha256`, `stored_by` and `stored_at`.
        """
        return frame(annotations(Selection(self._db, release), *names))

    def shortlist(
        self,
        *analyses: Names,
        min_pip: float = 0.1,
        min_analyses: int = 1,
        annotation: Names | None = None,
        where: Names | None = None,
        level: float = DEFAULT_LEVEL,
        pip: PipKind | None = None,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """List the variants to follow up, with what each analysis says of them.

        They are ranked by the number of analyses that support them, then by their highest PIP,
        then by position. No probabilities are combined.

        Args:
            analyses: The analyses; all of them if none is named.
            min_pip: The PIP at which an analysis supports a variant.
            min_analyses: Leave out variants that fewer analyses support.
            annotation: Annotations to show.
            where: Conditions that must all hold, such as "vep=missense_variant" or "cadd>=20".
            level: The level of the sets that `in_set` refers to.
            pip, release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            A row for each variant: `rank`, `variant`, `rsid`, `chrom`, `pos`, `ref`, `alt`,
            `trait`, `analyses` (how many support it), `top_pip` with its `lead_analysis`, `locus`
            and `signal`, `effect_allele`, and `directions` (agree or disagree). With each
            analysis's name after them: `status`, `pip`, `in_set`, `signal`, and
            `beta`, `se` and `z` for `effect_allele`. Then the annotations and the nearest gene.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(
            shortlist(
                selection,
                *analyses,
                min_pip=min_pip,
                min_analyses=min_analyses,
                annotation=annotation,
                where=where,
                level=level,
                pip=pip,
            )
        )

    def enrichment(
        self,
        *analyses: Names,
        annotation: Names,
        pip: PipKind | None = None,
        seed: int = 0,
        release: str | None = None,
        locus: Names | None = None,
        ancestry: Names | None = None,
        trait: Names | None = None,
        study: Names | None = None,
        method: Names | None = None,
        genes: File | None = None,
    ) -> pd.DataFrame:
        """Show whether variants of high PIP are annotated more often than those of the lowest.

        Args:
            analyses: The analyses; all of them if none is named. Each must list every variant.
            annotation: Annotations, or conditions such as "vep=missense_variant".
            seed: The seed for resampling loci.
            pip, release, locus, ancestry, trait, study, method, genes: See `Registry`.

        Returns:
            A row for each `analysis`, `annotation` and `pip_class`: the `variants` for which the
            annotation is known, their `loci`, how many are `annotated` and their `share`, the
            `enrichment` over the lowest class with its 95% interval from `low` to `high`, the
            number that are `unknown`, and `pip_kind`.
        """
        selection = Selection(self._db, release, locus, ancestry, trait, study, method, genes)
        return frame(enrichment(selection, *analyses, annotation=annotation, pip=pip, seed=seed))
