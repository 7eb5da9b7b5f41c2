"""Tests of what is shipped: the chart, the packages and the image."""
