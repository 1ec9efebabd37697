"""The methods of `Registry` for the commands in `registry.cli.stewardship`."""

import pandas as pd

from registry.api.frames import Methods, frame
from registry.model.choices import File, Names, Role
from registry.services.check import check
from registry.services.curation.copying import copy
from registry.services.curation.correcting import relabel, restore, withdraw
from registry.services.curation.exporting import export
from registry.services.curation.granting import grant
from registry.services.curation.purging import purge
from registry.services.curation.registering import register
from registry.services.curation.releasing import release
from registry.services.curation.upgrading import init, upgrade
from registry.services.history import diff, history
from registry.store.opening import Location


class StewardshipMethods(Methods):
    def init(self) -> pd.DataFrame:
        """Make an empty registry, in a file or in an existing database of a server.

        Returns:
            registry, schema.
        """
        return frame(init(self._db))

    def upgrade(self) -> pd.DataFrame:
        """Migrate a registry to this software's schema, in one transaction.

        A file is first copied aside, to the path in `backup`.

        Returns:
            schema_before, schema_after, backup.
        """
        return frame(upgrade(self._db))

    def grant(self, user: str | None = None, role: Role | None = None) -> pd.DataFrame:
        """Give a server's user one role, in place of any other; `none` takes it away.

        Returns everyone's role. Without arguments it changes nothing.

        Args:
            user: A PostgreSQL user or group.
            role: `none` takes the role away.

        Returns:
            user, role.
        """
        return frame(grant(self._db, user, role))

    def history(self, *analyses: Names) -> pd.DataFrame:
        """Who did what and when (UTC), oldest first, to the named analyses or to all.

        Args:
            analyses: Analyses; all of them if none is named.

        Returns:
            analysis, version, action, stored_by, stored_at, reason, changes, loci, current,
            releases.
        """
        return frame(history(self._db, *analyses))

    def diff(self, a: str, b: str | None = None) -> pd.DataFrame:
        """What changed from the release `a` to the release `b`, or to the current versions.

        A row for each analysis that was `added`, `removed` or `changed`. A changed one is followed
        by its default 95% sets whose members differ: `set_moved`, `set_added` or `set_removed`.

        Args:
            a: A release.
            b: Another. Default: the current versions.

        Returns:
            analysis, change, version_a, version_b, differs, locus, trait, signal_a, signal_b,
            target_a, target_b, size_a, size_b, coverage_a, coverage_b, lead_a, lead_b, only_a,
            only_b.
        """
        return frame(diff(self._db, a, b))

    def withdraw(self, *analyses: Names, reason: str) -> pd.DataFrame:
        """Take analyses out of every current answer. Their versions and releases stay readable.

        Args:
            analyses: Analyses, by name.
            reason: Why, for the history.

        Returns:
            analysis, version, action, stored_by, stored_at, reason, changes, loci, current,
            releases.
        """
        return frame(withdraw(self._db, *analyses, reason=reason))

    def restore(self, analysis: str, *, reason: str | None = None) -> pd.DataFrame:
        """Make `NAME@2` current again, with its labels. A bare `NAME` undoes a withdrawal.

        Args:
            analysis: NAME@2, or NAME to undo a withdrawal.
            reason: Why, for the history.

        Returns:
            analysis, version, action, stored_by, stored_at, reason, changes, loci, current,
            releases.
        """
        return frame(restore(self._db, analysis, reason=reason))

    def relabel(
        self,
        *analyses: Names,
        ancestry: Names | None = None,
        study: str | None = None,
        trait: str | None = None,
        n: int | None = None,
        method: str | None = None,
        method_version: str | None = None,
        ld_reference: str | None = None,
        includes: Names | None = None,
        build: str | None = None,
        model: str | None = None,
        prior: str | None = None,
        reason: str | None = None,
    ) -> pd.DataFrame:
        """Correct labels. An empty text, or an `n` of 0, makes a label unknown.

        `build`, `model` and `prior` are refused, as they shape the stored results.

        Args:
            analyses: Analyses, by name.
            ancestry: EUR, or EUR,AFR for a joint fit.
            study: The study.
            trait: The trait, of results that name none.
            n: The sample size; 0 for unknown.
            method: The method.
            method_version: The method's version.
            ld_reference: The LD reference.
            includes: Analyses whose samples it includes: A,B.
            build, model, prior: Refused, since they shape the stored results.
            reason: Why, for the history.

        Returns:
            analysis, version, action, stored_by, stored_at, reason, changes, loci, current,
            releases.
        """
        return frame(
            relabel(
                self._db,
                *analyses,
                ancestry=ancestry,
                study=study,
                trait=trait,
                n=n,
                method=method,
                method_version=method_version,
                ld_reference=ld_reference,
                includes=includes,
                build=build,
                model=model,
                prior=prior,
                reason=reason,
            )
        )

    def purge(self, analysis: str, *, reason: str | None = None) -> pd.DataFrame:
        """Delete for good the earlier version `NAME@2`, or all of the withdrawn analysis `NAME`.

        Nothing is deleted that a release holds or that another analysis was derived from.

        Args:
            analysis: NAME@2, or NAME for all of a withdrawn analysis.
            reason: Why, for the history.

        Returns:
            analysis, version, action, stored_by, stored_at, reason, changes, loci, current,
            releases.
        """
        return frame(purge(self._db, analysis, reason=reason))

    def release(
        self,
        name: str | None = None,
        *,
        description: str | None = None,
        analyses: Names | None = None,
    ) -> pd.DataFrame:
        """Freeze the current versions under a name, for good. Without one, list the releases.

        Args:
            name: A new name.
            description: What the release is for.
            analyses: Freeze only these: "NAME", or "NAME@2" for an earlier version.

        Returns:
            release, analyses, stored_by, stored_at, description, digest, content_digest.
        """
        return frame(release(self._db, name, description=description, analyses=analyses))

    def export(self, folder: Location, *, release: str | None = None) -> pd.DataFrame:
        """Write everything, or one release, to a new folder of Parquet files. A row for each table.

        Args:
            folder: A new or empty folder.
            release: Only this release.

        Returns:
            table, files, rows, bytes.
        """
        return frame(export(self._db, folder, release=release))

    def copy(
        self,
        source: Location | None = None,
        destination: Location | None = None,
        *,
        release: str | None = None,
        analyses: Names | None = None,
    ) -> pd.DataFrame:
        """Copy analyses, with their history and releases, between files, servers and exports.

        The side that is left out is this registry. A destination that is a folder, or ends in a
        slash, becomes an export. Returns a row for each analysis and release.

        Args:
            source: A file, a server's URL or an export.
            destination: A file, a server's URL, or FOLDER/ for an export.
            release: Only this release.
            analyses: Only these analyses.

        Returns:
            kind, name, action, versions, purged.
        """
        return frame(copy(self._db, source, destination, release=release, analyses=analyses))

    def check(self, *, limit: int = 1000, doubts: bool = False) -> pd.DataFrame:
        """The damaged rows of a registry or an export. It is empty if all is sound.

        Args:
            limit: The most rows to list for each rule.
            doubts: List instead the results that are whole, but may be wrong.

        Returns:
            check, analysis, locus, table, row, problem.
        """
        return frame(check(self._db, limit=limit, doubts=doubts))

    def register(
        self, folder: File, *, at: str | None = None, replace: bool = False
    ) -> pd.DataFrame:
        """Make an export the registry at a trino:// URL. No file is copied or changed.

        `at` is where the cluster finds the export, if not at the folder's own path. Returns a row
        for each table, with the rows that the cluster counts in it.

        Args:
            folder: An export. Only its manifest is read here.
            at: Where the cluster finds it. Default: that path.
            replace: Take the place of the export registered there.

        Returns:
            table, rows.
        """
        return frame(register(self._db, folder, at=at, replace=replace))
