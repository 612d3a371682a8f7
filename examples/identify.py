"""Enrols one image in a gallery in memory, and says who the others are. Usage: identify.py NAME IMAGE PROBE..."""

import sys

import limbus

name, image, *probes = sys.argv[1:]
with limbus.Gallery(None) as gallery:
    gallery.enroll(name, image)
    for probe in probes:
        try:
            result = gallery.identify(probe)
            print(result.name or result.decision)
        except limbus.PoorImage as poor:
            print(poor.advice)
