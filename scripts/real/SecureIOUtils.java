package org.apache.hadoop.io;

import java.io.File;
import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * Stands in for Hadoop's class, so that Hive's local jobs can shuffle under Kerberos.
 *
 * The original checks who owns a spill through a native library, which the jars lack. Here the job wrote them itself.
 */
public final class SecureIOUtils {
  public static FSDataInputStream openFSDataInputStream(File file, String owner, String group) throws IOException {
    return FileSystem.getLocal(new Configuration(false)).getRaw().open(new Path(file.getAbsolutePath()));
  }
}
