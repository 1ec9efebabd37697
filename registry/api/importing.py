"""The methods of `Registry` for the commands in `registry.cli.importing`."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from registry.api.frames import Methods, frame
from registry.model.choices import File, Model
from registry.services.curation.importing import import_results


class ImportingMethods(Methods):
    def import_results(
        self,
        *files: Any,
        analysis: str | None = None,
        ancestry: str | Sequence[str] | None = None,
        build: str | None = None,
        model: Model | None = None,
        prior: str | None = None,
        study: str | None = None,
        trait: str | None = None,
        n: int | None = None,
        method: str | None = None,
        method_version: str | None = None,
        ld_reference: str | None = None,
        includes: str | Sequence[str] | None = None,
        locus: str | None = None,
        object: str | None = None,
        candidates: int | None = None,
        from_format: str | None = None,
        columns: Mapping[str, str] | Sequence[str] | None = None,
        variants: File | None = None,
        chain: File | None = None,
        weights: File | None = None,
        configuration_prior: File | None = None,
        append: bool = False,
        update: bool = False,
        replace: bool = False,
        manifest: File | None = None,
        dry_run: bool = False,
    ) -> pd.DataFrame:
        """Store files, folders or DataFrames as an analysis, all or nothing.

        The options are those of `registry import`, with `from_format` for --from and a dict
        `columns` for --column. Returns a row for each analysis: what was stored.

        Args:
            files: Files or folders of results.
            analysis: The name to store them under.
            ancestry: EUR; EUR,AFR for a joint fit; or unknown.
            build: The genome build, such as GRCh38.
            model: Exactly one causal variant, or several.
            prior: The prior, such as counts:0=0.3,1=0.7.
            study: The study.
            trait: The trait.
            n: The sample size.
            method: The method, if the files do not show it.
            method_version: Its version.
            ld_reference: The LD reference.
            includes: Analyses whose samples it includes: A,B.
            locus: The locus, for a file that names none.
            object: The fit to take from an R file.
            candidates: How many variants were analysed.
            from_format: The format, if two fit.
            columns: Such as pip=PP.
            variants: IDs for a fit without names, or coordinates for bare IDs.
            chain: A chain file that lifts to --build.
            weights: Prior weights: variant, weight.
            configuration_prior: The prior within each count: configuration, probability.
            append: Add new loci to the analysis.
            update: Replace the loci given, add new ones, and keep the rest.
            replace: Store these files in place of all its loci.
            manifest: A table of files and their options.
            dry_run: Check, and store nothing.
        """
        return frame(
            import_results(
                self._db,
                *files,
                analysis=analysis,
                ancestry=ancestry,
                build=build,
                model=model,
                prior=prior,
                study=study,
                trait=trait,
                n=n,
                method=method,
                method_version=method_version,
                ld_reference=ld_reference,
                includes=includes,
                locus=locus,
                object=object,
                candidates=candidates,
                from_format=from_format,
                columns=columns,
                variants=variants,
                chain=chain,
                weights=weights,
                configuration_prior=configuration_prior,
                append=append,
                update=update,
                replace=replace,
                manifest=manifest,
                dry_run=dry_run,
            )
        )
