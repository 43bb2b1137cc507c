prognos_fit <- function(df, target = NULL, ..., out = tempfile("prognos-run-")) {
  df <- as.data.frame(df)
  options <- list(...)
  if (is.character(target) && inherits(df[[target]], "Surv")) {
    name <- target
    target <- df[[name]]
    df[[name]] <- NULL
  }
  if (inherits(target, "Surv")) {
    columns <- follow_up(target, nrow(df))
    named <- utils::tail(make.unique(c(names(df), names(columns))), length(columns))
    df[named] <- columns
    options <- c(options, as.list(stats::setNames(named, names(columns))))
    if ("censored" %in% columns$event) options$censored <- "censored"
  } else {
    options$target <- target
    if (length(target) && is.factor(df[[target]]) && is.null(options$task)) {
      options$task <- if (nlevels(droplevels(df[[target]])) > 2) "multiclass" else "binary"
    }
  }
  said <- call_prognos("fit", list(df), c(options, out = out))
  logical <- is.character(target) && is.logical(df[[target]])
  structure(list(folder = normalizePath(out), said = said, id = options[["id"]], logical = logical), class = "prognos")
}

predict.prognos <- function(object, newdata, ...) {
  out <- tempfile(fileext = ".csv")
  on.exit(unlink(out))
  call_prognos("predict", list(object$folder, as.data.frame(newdata)), list(..., out = out))
  found <- utils::read.csv(out, check.names = FALSE, colClasses = "character", na.strings = "", encoding = "UTF-8")
  numeric <- grepl("^(p_|risk_|low|high|effect|free_until|time$)", names(found))
  numeric <- numeric | (grepl("^prediction", names(found)) & !any(startsWith(names(found), "p_")))
  numeric <- numeric & !names(found) %in% object$id
  found[numeric] <- lapply(found[numeric], as.numeric)
  flags <- startsWith(names(found), "in_") | (object$logical & names(found) == "prediction")
  found[flags] <- lapply(found[flags], as.logical)
  found
}

summary.prognos <- function(object, ...) {
  jsonlite::read_json(file.path(object$folder, "summary.json"), simplifyVector = TRUE)
}

print.prognos <- function(x, ...) {
  writeLines(x$said)
  invisible(x)
}

follow_up <- function(surv, rows) {
  type <- attr(surv, "type")
  if (!type %in% c("right", "mright", "counting", "mcounting")) {
    stop("Prognos takes right-censored times, and these are of the type '", type, "'.", call. = FALSE)
  }
  values <- unclass(surv)
  if (nrow(values) != rows) stop("The Surv object needs one entry for each row.", call. = FALSE)
  causes <- if (is.null(attr(surv, "states"))) "event" else attr(surv, "states")
  columns <- list(time = values[, ncol(values) - 1], event = c("censored", causes)[values[, "status"] + 1])
  if (ncol(values) == 3) columns$entry <- values[, "start"]
  lapply(columns, unname)
}

# Frames go as R's own files, which keep factors, dates and NA.
call_prognos <- function(command, inputs, options) {
  scratch <- tempfile("prognos-")
  dir.create(scratch, mode = "0700")
  on.exit(unlink(scratch, recursive = TRUE))
  as_word <- function(value, name) {
    if (is.matrix(value)) value <- as.data.frame(value)
    if (is.list(value) && !is.data.frame(value)) {
      return(unlist(Map(as_word, value, make.unique(rep(name, length(value)), "-"))))
    }
    if (!is.data.frame(value)) return(format(value, digits = 15, scientific = FALSE, trim = TRUE, justify = "none"))
    path <- file.path(scratch, paste0(name, ".rds"))
    saveRDS(as.data.frame(value)[!vapply(value, inherits, TRUE, "Surv")], path, version = 2)
    path
  }
  flag <- function(value, name) {
    spelled <- gsub("_", "-", name)
    if (is.logical(value) && !name %in% c("positive", "control", "censored")) {
      return(paste0(if (value) "--" else "--no-", spelled))
    }
    paste0("--", spelled, "=", as_word(value, name))
  }
  options <- Filter(length, options)
  words <- c(command, vapply(inputs, as_word, "", "table"), unlist(Map(flag, options, names(options))))
  program <- getOption("prognos.command", "prognos")
  if (!nzchar(Sys.which(program))) {
    stop("The command '", program, "' was not found. Set options(prognos.command = ) to its path.", call. = FALSE)
  }
  errors <- file.path(scratch, "errors")
  said <- suppressWarnings(system2(program, shQuote(words), stdout = TRUE, stderr = errors))
  told <- gsub(paste0(scratch, "/"), "", readLines(errors, encoding = "UTF-8"), fixed = TRUE)
  if (!is.null(attr(said, "status"))) stop(sub("^prognos: ", "", paste(told, collapse = "\n")), call. = FALSE)
  for (line in told[startsWith(told, "warning: ")]) warning(sub("^warning: ", "", line), call. = FALSE)
  said
}
