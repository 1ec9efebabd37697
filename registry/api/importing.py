"""The methods of `Registry` for the commands in `registry.cli.importing`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

import pandas as pd

from registry.api.frames import Methods, frame
from registry.model.choices import File, Model
from registry.readers.files.source import Frame
from registry.services.curation.importing import import_results


class MultiSuSiEResult(Protocol):
    alpha: Any
    pip: Any


Results = File | pd.DataFrame | Frame | MultiSuSiEResult


class ImportingMethods(Methods):
    def import_results(
        self,
        *files: Results | Iterable[Results],
        analysis: str | None = None,
        ancestry: str | Sequence[str] | None = None,
        split_by_ancestry: bool = False,
        build: str | None = None,
        model: Model | None = None,
        level: float | Sequence[float] | None = None,
        members_only: bool = False,
        candidates: int | None = None,
        prior: str | None = None,
        weights: File | pd.DataFrame | None = None,
        configuration_prior: File | pd.DataFrame | None = None,
        study: str | None = None,
        trait: str | None = None,
        n: int | None = None,
        method: str | None = None,
        method_version: str | None = None,
        ld_reference: str | None = None,
        includes: str | Sequence[str] | None = None,
        locus: str | None = None,
        from_format: str | None = None,
        columns: Mapping[str, str | int | Sequence[str] | None] | Sequence[str] | None = None,
        skip_missing: bool = False,
        fill_down: str | Sequence[str] | None = None,
        sheet: str | None = None,
        object: str | None = None,
        variants: File | pd.DataFrame | None = None,
        regions: File | pd.DataFrame | None = None,
        sumstats: File | pd.DataFrame | None = None,
        chain: File | None = None,
        manifest: File | pd.DataFrame | None = None,
        dry_run: bool = False,
        append: bool = False,
        update: bool = False,
        replace: bool = False,
    ) -> pd.DataFrame:
        """Store results as an analysis, all or nothing. The format is recognised by content.

        Args:
            files: Files, folders, patterns, DataFrames or MultiSuSiE results, or lists of them.
            analysis: The name to store the results under.
            ancestry: Whose samples were used: EUR; EUR,AFR for a joint fit; or unknown.
            split_by_ancestry: Take each file's ancestry from its name, and store an analysis for
                each.
            build: The genome build, such as GRCh38.
            model: Whether the fit allowed exactly one causal variant per locus, or several.
            level: The level of the reported sets, such as 0.95, or one for each column of sets.
            members_only: The files leave out some of the variants that were analysed.
            candidates: How many variants were analysed at each locus.
            prior: The prior that the fit used, such as counts:0=0.3,1=0.7.
            weights: A table of the fit's prior weights, with the columns variant and weight.
            configuration_prior: A table of the prior within each count: configuration and
                probability.
            study: The study.
            trait: The trait.
            n: The sample size.
            method: The fine-mapping method, if the files do not show it.
            method_version: The version of the method.
            ld_reference: The LD reference.
            includes: Other analyses whose samples are part of this one's.
            locus: The name of the locus, for a file that gives none.
            from_format: The format, where the wrong one or none is recognised.
            columns: Which column plays a role, by header or number: `{"pip": "PP", "pos": 3}`.
            skip_missing: Leave out the rows of a table that have no PIP, and flag their loci.
            fill_down: Columns of a table whose empty cells repeat the cell above.
            sheet: The sheet to read from a workbook.
            object: The fit or data frame to take from an R file.
            variants: The IDs of a fit's numbered variants, or coordinates for bare IDs.
            regions: A BED file of regions that cuts a genome-wide table into loci.
            sumstats: GWAS summary statistics that give rsID, alleles, beta, SE, P and frequency.
            chain: A chain file that lifts the coordinates to the given build.
            manifest: A table with a row for each group of files, and options as columns.
            dry_run: Check the files, and store nothing.
            append: Add new loci to the analysis.
            update: Replace the loci given, add new ones, and keep the rest.
            replace: Store these files in place of all the analysis's loci.

        Returns:
            A row for each analysis: `analysis`, `action`, `version`, `format`, `ancestry`, the
            numbers of `loci`, `variants`, `signals` and `sets` that were stored, and `flags`.
        """
        options = {name: value for name, value in locals().items() if name not in ("self", "files")}
        return frame(import_results(self._db, *files, **options))
