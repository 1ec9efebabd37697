"""The version of this software."""


def software_version() -> str:
    from importlib.metadata import version

    return version("finemap-registry")
