"""The governance site: pages that are a pure function of the files that it offers for download."""

from govern.site.build import build_site

__all__ = ["build_site"]
