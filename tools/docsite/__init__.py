"""Stages the site's pages from the repository's own files, for MkDocs or Zensical to build."""
