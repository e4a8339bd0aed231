"""Depth estimators, one package a method."""
