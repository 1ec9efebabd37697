"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from typer import Argument, Option

from registry.model.choices import PipKind, TableFormat, Target

Analysis = Annotated[str, Argument(help="An analysis: NAME, or NAME@2 for an earlier version.")]
Analyses = Annotated[list[str] | None, Argument(help="Analyses; all of them if none is named.")]
Level = Annotated[float, Option(help="The probability that a credible set must reach.")]
SetTarget = Annotated[
    Target | None,
    Option(
        help="The kind of set, named for the event whose probability is its coverage.",
        case_sensitive=False,
    ),
]
MinPip = Annotated[float, Option(help="Leave out variants whose PIP is below this.")]
Pip = Annotated[
    PipKind | None,
    Option(
        help="Which PIP to use: the tool's own, or the one over its kept signals only. Default: "
        "kept if a tool counts discarded effects or the tools' definitions differ, else tool.",
        case_sensitive=False,
    ),
]
IncludeTies = Annotated[
    bool, Option("--include-ties", help="Add variants tied with the last member.")
]
AllSignals = Annotated[
    bool,
    Option(
        "--all-signals",
        help="Include effects that the tool discarded, and reported sets of every level.",
    ),
]
SharedCandidates = Annotated[
    bool, Option("--shared-candidates", help="Condition on the variants that both analysed.")
]
Annotations = Annotated[
    list[str] | None,
    Option(
        metavar="NAME",
        help="Add this stored annotation, or a condition such as vep=missense_variant. Repeatable.",
    ),
]

Fasta = Annotated[
    Path | None,
    Option(help="The reference genome, which says which allele is the reference in a VCF."),
]

STORAGE = {
    "db": Annotated[
        str | None,
        Option(
            metavar="PATH|URL", help="The registry. Default: $REGISTRY_DB, else registry.duckdb."
        ),
    ],
}
OUTPUT = {
    "format": Annotated[
        TableFormat | None,
        Option(
            help="Default: by the suffix of -o, else table, which shows only the main columns.",
            case_sensitive=False,
        ),
    ],
    "output": Annotated[
        Path | None, Option("--output", "-o", help="Write to this file, such as rows.tsv.gz.")
    ],
}


def format_option(tool_formats: Any) -> Any:
    """--format, for a command that also writes these other tools' files."""
    _, described = get_args(OUTPUT["format"])
    return Annotated[Literal[TableFormat, tool_formats] | None, described]


Repeatable = list[str] | None
SELECTION = {
    "locus": Annotated[
        Repeatable,
        Option(
            metavar="NAME|REGION",
            help="A locus name, a stored gene, or a region: chr1:1000-2000. Repeatable.",
        ),
    ],
    "ancestry": Annotated[
        Repeatable,
        Option(metavar="NAME", help="Only analyses of this ancestry: EUR, or EUR,AFR. Repeatable."),
    ],
    "trait": Annotated[
        Repeatable, Option(metavar="NAME", help="Only results for this trait. Repeatable.")
    ],
    "study": Annotated[
        Repeatable, Option(metavar="NAME", help="Only analyses of this study. Repeatable.")
    ],
    "method": Annotated[
        Repeatable, Option(metavar="NAME", help="Only analyses by this method. Repeatable.")
    ],
    "release": Annotated[
        str | None, Option(help="Answer from this release, not from the current versions.")
    ],
    "genes": Annotated[
        Path | None, Option(help="Add each row's nearest gene, from this BED, GTF or GFF3 file.")
    ],
}
