"""Results as text, HTML, Markdown and LaTeX. Lower layers reach it only through `leapfit._printing`."""
