"""Doubts about a result that is stored all the same. Each is a word in its `flags`."""

FLAG_MEANINGS = {
    "incomplete_mass": "exclusive probabilities sum to under 0.99; nothing is renormalised",
    "sum_off": "exclusive probabilities miss 1 by more than 0.001",
    "low_purity": "a set has purity under 0.5",
    "not_converged": "the fit did not converge",
    "likely_duplicate": "an SNV is listed in both allele orders; both are kept",
    "many_unmatched": "over a tenth of the variants got no coordinates from the list of variants "
    "or the chain file",
    "missing_in_population": "a set member was not analysed in every population",
    "no_members": "a set is reported without its members",
    "members_missing": "a set lists fewer members than its stated size, and counts in no summary "
    "or size ratio",
    "pip_floor": "the tool prints no PIP below a floor, so small ones are upper bounds",
    "dummy_coordinates": "all variants have the same coordinates, so only their IDs are used",
    "unordered_indels": "the format leaves the order of indel alleles open, so either may match",
    "approximate": "the posterior is normalised over a list that is not exhaustive, or each "
    "signal was re-weighted with the others held fixed",
    "row_numbers": "the variants have row numbers for names, so they match nothing in another "
    "fit; import it with its list of variants",
    "pip_omits_signal": "the tool's PIPs leave out an effect that is stored as a signal, so that "
    "signal's sets have no p_any",
    "repeated_signal": "a signal or set repeats another of this locus, and is counted once",
    "repeated_in_window": "a signal or set repeats one of an overlapping locus, and is counted "
    "only there; if these loci are different traits, import them with their traits",
    "pip_may_be_alpha": "the file does not show whether its pip column is marginal or per-signal",
    "files_disagree": "two files of the run do not fit each other",
    "purity_unknown": "no purity filter was applied, so a signal may be noise",
    "overstated_set": "a conditional set misses its level once the configurations are summed, "
    "and counts in no summary",
    "null_row": "a row for no association was left out; only a single-causal result stores its "
    "probability",
    "few_sumstats": "over a tenth of the variants were not found in the summary statistics",
    "no_last_line_end": "the file's last line has no line end, so the file may have been cut",
    "rows_left_out": "some rows of the file were left out",
    "list_ends_early": "a list in the files ends early",
    "same_files": "another analysis holds the same results from the same files, so they share "
    "samples",
    "likely_wrong_build": "most of its rsIDs are stored at other positions for this build",
    "maybe_filtered": "no PIP is small, so the table may list only some of the candidates",
}
