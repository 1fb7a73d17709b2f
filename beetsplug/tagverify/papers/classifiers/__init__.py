"""The classifiers' names, which the settings need at no cost. `multilabel` has the classifiers."""

NAMES = (
    "auto",
    "clr-svm",
    "clr-dt",
    "rakel-svm",
    "rakel-dt",
    "homer-svm",
    "homer-dt",
    "mlknn",
    "brknn",
    "iblr",
    "bpmll",
)
