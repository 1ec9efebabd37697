// What a word in the search box means. A variant must match whole, in any of its spellings.
const SITE = /^(?:chr)?(\d{1,2}|x|y|mt?)[:_-](\d+)(?:[:_-]([acgt]+)[:_/-]([acgt]+)(?:_b3[678])?)?$/;
const REGION = /^(?:chr)?(\d{1,2}|x|y|mt?):(\d+)-(\d+)$/;
const CHROMOSOMES = { 23: "x", 24: "y", m: "mt" };

const chromosome = (name) => CHROMOSOMES[name] ?? name.replace(/^0/, "");

function parseSite(word) {
  const [, chrom, pos, ...alleles] = SITE.exec(word) ?? [];
  if (!chrom) return null;
  // The two orders of an SNV's alleles are one variant. Those of an indel are two.
  if (alleles.every((allele) => allele?.length === 1)) alleles.sort();
  return { chrom: chromosome(chrom), pos: Number(pos), alleles: alleles[0] && alleles.join(":") };
}

// A test of a row, which has `locus`, `text` and the `members` of its sets, all in lower case.
function parseWord(word) {
  const bare = word.replaceAll(",", "");
  const [site, region] = [parseSite(bare), REGION.exec(bare)];
  const sites = (row) => (row.sites ??= row.members.map(parseSite).filter(Boolean));
  let matches = (row) => row.text.includes(word);
  if (site) {
    const same = ({ chrom, pos, alleles }) =>
      chrom === site.chrom && pos === site.pos && (!alleles || !site.alleles || alleles === site.alleles);
    matches = (row) => sites(row).some(same);
  } else if (region) {
    const inside = ({ chrom, pos }) =>
      chrom === chromosome(region[1]) && pos >= Number(region[2]) && pos <= Number(region[3]);
    matches = (row) => sites(row).some(inside);
  } else if (/^rs\d+$/.test(word)) {
    matches = () => false;
  }
  return {
    isVariant: Boolean(site || region) || /^rs\d+$/.test(word),
    test: (row) => row.locus === word || row.members.includes(word) || matches(row),
  };
}
