"""The processes that do a study's runs. They know no scenario and no store, so they start quickly.

`launching` is used before any library is imported, so this file imports nothing.
"""
