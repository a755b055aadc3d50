"""Generators of the pairing module's constants and assembly."""
