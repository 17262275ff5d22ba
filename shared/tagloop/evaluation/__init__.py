"""Trains a method on one part of a history and scores it on another."""
