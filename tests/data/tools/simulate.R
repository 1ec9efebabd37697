# Writes the R files of this folder from simulated data: Rscript simulate.R (needs susieR and R6).
# The susieR fits are real. The other objects are laid out as their tools' sources lay them out.
library(susieR)
set.seed(1)
p <- 30
ids <- sprintf("1:%d:A:G", 1:p * 1000)
X <- matrix(rnorm(400 * p), 400, dimnames = list(NULL, ids))
X[, 21] <- X[, 20] + rnorm(400, sd = 0.05)
y <- 0.6 * X[, 5] + 0.5 * X[, 20] + rnorm(400)
fit <- susie(X, y, L = 3)
fit$Xr <- fit$fitted <- NULL
alpha <- unname(fit$alpha)
lbf <- unname(fit$lbf_variable)
dir.create("r", showWarnings = FALSE)
put <- function(value, name) saveRDS(value, file.path("r", name))
put(fit, "susier.rds")

sorted <- fit
sorted$pip <- sort(fit$pip)
sorted$lbf_variable <- fit$lbf_variable[, p:1]
put(sorted, "sorted_pip.rds")

model <- glm(I(y[1:20] > 0) ~ X[1:20, 1], family = binomial)
scale_by <- (function(factor) function(x) x * factor)(2)
shelf <- new.env()
shelf$self <- shelf
sparse <- Matrix::Matrix(0, 3, 3, sparse = TRUE)
apply_to <- sapply
save(model, scale_by, shelf, sparse, apply_to, fit, file = "r/workspace.RData")
put(list(fit = fit, bytes = as.raw(1:3)), "raw_vector.rds")
put(list(alpha = 1:2e9), "long_sequence.rds")

frame <- data.frame(SNP = factor(c("rs2", "rs1", NA)), PIP = c(0.9, 0.1, NA), n = c(1L, NA, 3L))
frame$pos <- as.character(c(100000L, NA, 12L))
rownames(frame) <- c("a", "b", "c")
frame$genes <- list("X", c("Y", "Z"), NULL)
frame$model <- list(scale_by, NULL, list(1))
put(list(frame = frame, sets = list(L1 = c("rs1", "rs2"), L2 = "rs3"),
         pips = list(L1 = c(rs1 = 0.6, rs2 = 0.4))), "tables.rds")
by_row <- data.frame(locus = c("A", "A"), ancestry = c("EUR", "AFR"))
by_row$fit <- list(fit, fit)
put(by_row, "fits_by_ancestry.rds")

# pecotmr. The first effect is taken to be unused, so the two rows are effects 2 and 3.
renamed <- function(sets) {
  names(sets$cs) <- rownames(sets$purity) <- paste0("L", sets$cs_index + 1)
  sets$cs_index <- sets$cs_index + 1
  sets
}
trimmed <- list(pip = unname(fit$pip), sets = renamed(fit$sets), alpha = alpha[1:2, ],
                sets_secondary = list(list(sets = renamed(susie_get_cs(fit, X, coverage = 0.5)))),
                lbf_variable = lbf[1:2, ], V = fit$V[1:2], max_L = 10L)
older <- list(variant_names = ids, susie_result_trimmed = trimmed)
no_effect <- list(variant_names = ids, analysis_script = "")
put(list(ENSG01 = list(liver_ENSG01 = older, brain_ENSG01 = no_effect)), "pecotmr_older.rds")
setClass("SimpleList", representation(listData = "list"))
setClass("FineMappingEntry",
         representation(variantIds = "character", susieFit = "list", topLoci = "data.frame"))
setClass("QtlFineMappingResult", representation(listData = "list"))
top <- data.frame(variant_id = ids[c(20, 5)], A1 = c("A", "G"), af = 0.2, marginal_beta = c(-0.5, 0.6),
                  marginal_se = 0.05, marginal_p = 1e-20)
entry <- new("FineMappingEntry", variantIds = ids, susieFit = trimmed, topLoci = top)
put(new("QtlFineMappingResult", listData = list(
  study = c("s", "s"), context = c("liver", "liver"), trait = c("ENSG01", "ENSG02"),
  method = c("susie", "susie"), entry = new("SimpleList", listData = list(entry, entry))
)), "pecotmr_current.rds")

# MESuSiE: the first effect is shared, and the second mostly in EUR alone.
shares <- list(c(0.02, 0.03, 0.95), c(0.8, 0.05, 0.15), c(3, 3, 1) / 7)
prior <- kronecker(rep(1 / p, p), t(shares[[3]]))
Fit <- R6::R6Class("meSuSieObject", lock_objects = FALSE, public = list(
  summary = compiler::cmpfun(function() for (a in self$alpha) print(sapply(1:3, function(i) a[, i])))
))
me <- Fit$new()
me$alpha <- lapply(1:3, function(l) outer(alpha[l, ], shares[[l]]))
me$lbf_variable <- lapply(1:3, function(l) outer(lbf[l, ], log(shares[[l]] / shares[[3]]), "+"))
me$V <- lapply(fit$V, function(v) diag(v, 2))
me$pi <- prior
me$ELBO <- c(-Inf, -10, -9.9999, NA)
me$pip <- apply(alpha, 2, max)
me$pip_config <- Reduce(pmax, me$alpha)
colnames(me$pip_config) <- me$name_config <- c("EUR", "AFR", "EUR_AFR")
me$cs <- fit$sets
me$cs$cs <- lapply(fit$sets$cs, unname)
put(me, "mesusie.rds")
# The line that our refusal of an R6 object gives.
local({
  fit <- me
  put(Filter(function(x) !is.function(x), mget(ls(fit), fit)), "mesusie_list.rds")
})
me$bytes <- as.raw(1)
put(me, "mesusie_unreadable.rds")

put(list(gamma = alpha, Sig_E = c(1, 1), K = 3, prior_weights = rep(1 / p, p)), "xmap.rds")

locus <- function(pips, sets) list(
  PIPs = pips, "Credible set" = list(c(length(sets), 1, 1), sets),
  "Credible model" = list(list(1), data.frame(Posterior.Prob = 1), 1), Outliers = data.frame()
)
second <- locus(c(0.2, 0.1, 0), list())
second$Outliers <- data.frame(Index = 3, Z = 9)
put(list(locus(c(0.001, 0.6, 0.399), list(c(2, 3))), second), "carma.rds")
writeLines(ids, "r/variants.txt")
