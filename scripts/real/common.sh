# shellcheck shell=bash
# What real-hive and real-hadoop share: installing, starting Java, and writing settings.
sources=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
cache=$(realpath -m "${SKEP_REAL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/skep-real}")
jdk=$cache/jdk8
# These runs are short and share few cores, so the optimising compiler and parallel collector cost more than they save.
frugal=(-XX:TieredStopAtLevel=1 -XX:+UseSerialGC)

# Prints the comment at the top of the launcher.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
  exit 2
}

# once FOLDER COMMAND...: fills FOLDER with COMMAND, unless that has succeeded before.
once() {
  mkdir -p "$cache"
  {
    flock 9
    if [[ ! -e $1/ready ]]; then
      echo "${0##*/}: installing into $1"
      rm -rf "$1"
      "${@:2}"
      touch "$1/ready"
    fi
  } 9>"$1.lock" >&2 </dev/null
}

# conda_package FOLDER PACKAGE
conda_package() {
  once "$1" micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "$2"
}

# maven GOAL FLAG...: runs a goal of the dependency plugin.
maven() {
  MAVEN_OPTS="${frugal[*]} ${MAVEN_OPTS:-}" mvn --batch-mode --quiet -f "$sources/pom.xml" \
    "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:$1" "${@:2}"
}

# compile FOLDER CLASS
compile() {
  mkdir -p "$1"
  "$jdk/bin/javac" -Xlint -Werror -cp "$(printf %s: "$home"/lib/*.hadoop-{common,annotations}-*.jar)" -d "$1" "$sources/$2.java"
}

fetch_jars() {
  maven copy-dependencies "-P$1" -Dmdep.prependGroupId "-DoutputDirectory=$home/lib"
  # Jars repeat each other's classes, so Maven's order is kept.
  maven build-classpath "-P$1" -Dmdep.prependGroupId -DincludeTypes=jar "-Dmdep.prefix=$home/lib" "-Dmdep.outputFile=$home/classpath"
  compile "$home" Loopback
}

# install PROFILE: installs Java 8 and a profile of pom.xml, and sets home to the profile's folder.
install() {
  # A change to what is installed gets a new folder, and running servers keep their old one.
  home=$cache/$1-$(cat "$sources"/{pom.xml,*.java} | cksum | cut -d' ' -f1)
  conda_package "$jdk" openjdk=8
  once "$home" fetch_jars "$1"
}

# java_command FOLDERS OPTION...: sets java to a command that takes a main class, with FOLDERS first on its class path.
java_command() {
  java=("$jdk/bin/java" "${frugal[@]}" -Xverify:none -Djava.net.preferIPv4Stack=true
    -Dfile.encoding=UTF-8 ${KRB5_CONFIG:+"-Djava.security.krb5.conf=$KRB5_CONFIG"} "${@:2}"
    -cp "$1:$home:$(<"$home/classpath")" Loopback)
}

# Prints KEY=VALUE arguments as a Hadoop configuration file. The last value of a key wins.
xml() {
  echo '<configuration>'
  printf '%s\n' "$@" | sed 's/&/\&amp;/g; s/</\&lt;/g; s|\([^=]*\)=\(.*\)|<property><name>\1</name><value>\2</value></property>|'
  echo '</configuration>'
}

stop_jobs() {
  # shellcheck disable=SC2046
  kill $(jobs -p) 2>/dev/null || true
  wait
}
