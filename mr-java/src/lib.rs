//! What Hive inherits from the JDK: number forms, regular expressions, date patterns.
