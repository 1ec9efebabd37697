"""What annotations are made of, and Ensembl's order of consequences."""

# Regions are stored once for each tile that they touch, so that they join variants by equality.
# Tiles are stored: changing their width needs a migration.
TILE_WIDTH = 8192
REGION_KINDS = ("regions", "genes")

# The most severe first. Beside each of Ensembl's terms stand those of SnpEff that rank with it.
_BY_SEVERITY = (
    "transcript_ablation feature_ablation exon_loss_variant gene_fusion bidirectional_gene_fusion",
    "splice_acceptor_variant",
    "splice_donor_variant",
    "stop_gained",
    "frameshift_variant",
    "stop_lost",
    "start_lost",
    "transcript_amplification",
    "feature_elongation",
    "feature_truncation",
    "inframe_insertion disruptive_inframe_insertion conservative_inframe_insertion",
    "inframe_deletion disruptive_inframe_deletion conservative_inframe_deletion",
    "missense_variant rare_amino_acid_variant",
    "protein_altering_variant",
    "splice_donor_5th_base_variant",
    "splice_region_variant",
    "splice_donor_region_variant",
    "splice_polypyrimidine_tract_variant",
    "incomplete_terminal_codon_variant",
    "start_retained_variant initiator_codon_variant",
    "stop_retained_variant",
    "synonymous_variant",
    "coding_sequence_variant protein_protein_contact structural_interaction_variant",
    "mature_miRNA_variant",
    "5_prime_UTR_variant 5_prime_UTR_premature_start_codon_gain_variant",
    "3_prime_UTR_variant",
    "non_coding_transcript_exon_variant",
    "intron_variant",
    "NMD_transcript_variant",
    "non_coding_transcript_variant",
    "coding_transcript_variant intragenic_variant",
    "upstream_gene_variant",
    "downstream_gene_variant",
    "TFBS_ablation",
    "TFBS_amplification",
    "TF_binding_site_variant",
    "regulatory_region_ablation",
    "regulatory_region_amplification",
    "regulatory_region_variant",
    "intergenic_variant intergenic_region",
    "sequence_variant sequence_feature",
)
CONSEQUENCES = tuple(term for terms in _BY_SEVERITY for term in terms.split())
# Those of high and moderate impact.
PROTEIN_ALTERING = CONSEQUENCES[: CONSEQUENCES.index("protein_altering_variant") + 1]

YES_WORDS = ("true", "yes", "1")
NO_WORDS = ("false", "no", "0")
