"""doctruth proves the claims in a repository's agent docs.

Data flows one way: documents, claims, verdicts, report. The command line is the public interface.
"""
