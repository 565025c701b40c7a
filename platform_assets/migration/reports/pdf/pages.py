"""Puts the sections in order on numbered pages."""

import threading
from pathlib import Path

from reportlab.lib.pagesizes import A4
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BaseDocTemplate, Frame, KeepInFrame, PageBreak, PageTemplate

from platform_assets.migration.reports.pdf import charts, cover, evidence, record
from platform_assets.migration.reports.pdf.facts import Document
from platform_assets.migration.reports.pdf.style import FOOTNOTE, MARGIN, WIDTH
from platform_assets.migration.reports.pdf.text import Text

# ReportLab's fonts belong to the process and change as they are used, and a server writes reports from many threads.
_REPORTLAB_LOCK = threading.Lock()


def write(document: Document, path: Path) -> None:
    """Writes the PDF of `document`, which is the content of the JSON report."""

    def footer(canvas: Canvas, _: BaseDocTemplate) -> None:
        Text(f"Migration report {document['run_id']}", FOOTNOTE, lines=2).put(canvas, MARGIN, 38, WIDTH - 60)
        Text(f"Page {canvas.getPageNumber()}", FOOTNOTE, right=True).put(canvas, MARGIN, 38, WIDTH)

    frame = Frame(MARGIN, MARGIN, WIDTH, A4[1] - 2 * MARGIN, 0, 0, 0, 0)
    with _REPORTLAB_LOCK:
        BaseDocTemplate(
            str(path),
            pagesize=A4,
            pageTemplates=[PageTemplate(frames=[frame], onPage=footer)],
            title=f"Migration report {document['run_id']}",
            author="Platform Assets",
            subject=document["go_live_recommendation"],
            lang="en",
        ).build(
            [
                KeepInFrame(WIDTH, A4[1] - 2 * MARGIN, list(cover.page(document)), mode="shrink"),
                PageBreak(),
                *evidence.sections(document),
                *charts.section(document),
                *record.sections(document),
            ]
        )
