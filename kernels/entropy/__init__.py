"""Entropy coding: rANS with fixed tables, in independent lanes."""
