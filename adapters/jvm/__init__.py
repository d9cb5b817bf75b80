"""The JDK and its compiler as oracles, and what the JVM adapters share."""
