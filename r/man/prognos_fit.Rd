\name{prognos_fit}
\alias{prognos_fit}
\alias{predict.prognos}
\alias{summary.prognos}
\alias{print.prognos}
\title{Find the best model of an outcome}
\description{Runs a study with the \code{prognos} command. \code{options(prognos.command = )} gives its path.}
\usage{
prognos_fit(df, target = NULL, ..., out = tempfile("prognos-run-"))
\method{predict}{prognos}(object, newdata, ...)
\method{summary}{prognos}(object, ...)
\method{print}{prognos}(x, ...)
}
\arguments{
  \item{df, newdata}{Data frames with a row for each patient.}
  \item{target}{A column's name, or a \code{Surv} object.}
  \item{...}{The command's options, such as \code{id} or \code{effort}. \code{omics} and \code{events} take data frames or paths.}
  \item{out}{The run folder, which holds \code{report.html}. The default is deleted when R ends.}
  \item{object, x}{What \code{prognos_fit} gave.}
}
\value{\code{predict} gives a data frame, and \code{summary} the list in \code{summary.json}.}
