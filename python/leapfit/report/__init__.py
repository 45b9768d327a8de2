"""Numbers to text and HTML, as R prints them. No other part of leapfit makes text."""

from leapfit.report.models import model_html, model_text

__all__ = ["model_html", "model_text"]
