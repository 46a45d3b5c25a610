"""Users' files, in and out: annotations, features, detections and lists of ids."""
