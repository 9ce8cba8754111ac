"""Translation of what the user reads."""

from qgis.PyQt.QtCore import QCoreApplication

CONTEXT = "LithoCluster"


def tr(text: str) -> str:
    return str(QCoreApplication.translate(CONTEXT, text))
