"""A simulated three-ancestry study, to try the registry on."""
