"""Policies of formats 1 and 2, for inference only. `registry.storage` opens them; nothing else imports this folder.

Its arithmetic and the names of its weights must never change, also in the layers that it shares.
"""
