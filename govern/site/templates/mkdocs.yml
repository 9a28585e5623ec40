# This file is yours to edit. Build with `govern site`, which adds the signed records.
# The theme styles your own pages in site/. govern's pages keep a frame that an auditor can verify.
site_name: Evaluations
docs_dir: site
site_dir: build/mkdocs
use_directory_urls: false
plugins: []
theme:
  name: material
  font: false # A web font would be a request to a third party.
