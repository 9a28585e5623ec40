"""One file per validator rule."""
