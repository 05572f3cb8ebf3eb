"""The figures of a model of classes, of a count, of an amount or of a time to event."""
