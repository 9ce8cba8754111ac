"""Translation of what the user reads."""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QCoreApplication, QTranslator

CONTEXT = "LithoCluster"
TRANSLATIONS = Path(__file__).parent.parent / "i18n"


def tr(text: str) -> str:
    """Return the text in QGIS's language, or as it is if it has no translation."""
    return str(QCoreApplication.translate(CONTEXT, text))


def load_translator() -> QTranslator | None:
    """Return the translation into QGIS's language, if there is one. Qt tries pt after pt_BR."""
    locale = QgsApplication.instance().translation() or QgsApplication.locale()
    translator = QTranslator()
    return translator if translator.load(f"lithocluster_{locale}", str(TRANSLATIONS)) else None
