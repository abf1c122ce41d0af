<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.hindsight</groupId>
    <artifactId>hindsight-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>hindsight-sync</artifactId>
  <description>Warehouse refresh and file export</description>

  <properties>
    <!-- Without a classifier, the jar has the native code of every platform. -->
    <duckdb.platform />
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.hindsight</groupId>
      <artifactId>hindsight-core</artifactId>
    </dependency>
    <dependency>
      <groupId>org.duckdb</groupId>
      <artifactId>duckdb_jdbc</artifactId>
      <version>1.5.6.0</version>
      <classifier>${duckdb.platform}</classifier>
    </dependency>
    <dependency>
      <groupId>org.dhatim</groupId>
      <artifactId>fastexcel</artifactId>
      <version>0.20.2</version>
    </dependency>
    <dependency>
      <groupId>dev.hindsight</groupId>
      <artifactId>hindsight-testing</artifactId>
    </dependency>
  </dependencies>

  <profiles>
    <profile>
      <id>linux-amd64</id>
      <activation>
        <os>
          <name>Linux</name>
          <arch>amd64</arch>
        </os>
      </activation>
      <properties>
        <duckdb.platform>linux_amd64</duckdb.platform>
      </properties>
    </profile>
    <profile>
      <id>linux-arm64v8</id>
      <activation>
        <os>
          <name>Linux</name>
          <arch>aarch64</arch>
        </os>
      </activation>
      <properties>
        <duckdb.platform>linux_arm64</duckdb.platform>
      </properties>
    </profile>
  </profiles>
</project>
