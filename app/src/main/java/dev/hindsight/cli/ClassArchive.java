package dev.hindsight.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.File;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.lang.management.ManagementFactory;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the archive of parsed classes from which Java starts a short command.
 *
 * <p>An archive fits only the Java and the jars that made it, so it is made where it is used. The
 * first time that a command runs, the launcher has Java list the classes that it loads, in {@code
 * COMMAND.PID}. If the command works, that becomes {@code COMMAND.new}, and a process of its own
 * makes one archive from all lists. It then renames the list to {@code COMMAND.list}, which tells
 * the launcher that the command is known.
 */
final class ClassArchive {
  private static final String ARCHIVE = "classes.jsa";
  private static final String LOCK = "lock";

  /** The archive that the launcher gave Java, and the list that it has Java write. */
  private static final @Nullable String OFFERED = System.getProperty("hindsight.archive");

  private static final @Nullable String RECORDED = System.getProperty("hindsight.classList");

  private final Path directory;

  private ClassArchive(Path directory) {
    this.directory = directory.toAbsolutePath();
  }

  /** A list that {@link #afterCommand} does not keep goes, also if a signal ends the command. */
  static void beforeCommand() {
    if (RECORDED != null) {
      new File(RECORDED).deleteOnExit();
    }
  }

  /**
   * Keeps the command's list, or discards an archive that no longer fits. It never fails.
   *
   * @param isTypical whether the command did its work, and so loaded the classes that it needs
   */
  static void afterCommand(boolean isTypical) {
    try {
      if (OFFERED != null && !System.getProperty("java.vm.info", "").contains("sharing")) {
        new ClassArchive(Path.of(OFFERED).resolveSibling("")).discard();
      } else if (RECORDED != null && isTypical) {
        var list = Path.of(RECORDED);
        rename(list, "new");
        new ClassArchive(list.resolveSibling("")).startRenewal();
      }
    } catch (IOException | RuntimeException | LinkageError e) {
      // Without an archive, commands only start more slowly. A trimmed Java may lack a module.
    }
  }

  /** Java has turned the archive down, as after an upgrade. Each command then lists anew. */
  private void discard() throws IOException {
    for (var file : files("*")) {
      if (!file.endsWith(LOCK)) {
        Files.deleteIfExists(file);
      }
    }
  }

  private void startRenewal() throws IOException {
    var command =
        new ArrayList<>(List.of("nice", java(), "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"));
    command.addAll(List.of("-cp", classPath(), ClassArchive.class.getName(), directory.toString()));
    // An archive serves only a Java that lays out its objects in the same way.
    ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
        .filter(option -> option.matches("-Xmx.*|-XX:([+-]Use|MaxRAM|MaxHeapSize|ObjectAlign).*"))
        .forEach(command::add);
    start(command);
  }

  /** Renews the archive, given its directory and the options that it has to fit. */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    var archive = new ClassArchive(Path.of(arguments[0]));
    try (var channel = FileChannel.open(archive.directory.resolve(LOCK), CREATE, WRITE);
        var lock = channel.tryLock()) {
      // Whoever has the lock also takes up the lists that come meanwhile.
      while (lock != null && !archive.files("*.new").isEmpty()) {
        archive.renew(List.of(arguments).subList(1, arguments.length));
      }
    }
  }

  /** The lists count as known even if Java cannot make an archive, or each command would retry. */
  private void renew(List<String> options) throws IOException, InterruptedException {
    var fresh = files("*.new");
    var lines = new ArrayList<String>();
    for (var list : files("*.{list,new}")) {
      lines.addAll(Files.readAllLines(list, ISO_8859_1));
    }
    var classes = Files.write(directory.resolve("all.classes"), merge(lines), ISO_8859_1);
    var draft = directory.resolve("draft.jsa");
    var command = new ArrayList<>(List.of(java(), "-Xshare:dump", "-cp", classPath()));
    command.addAll(options);
    command.addAll(List.of("-XX:SharedClassListFile=" + classes, "-XX:SharedArchiveFile=" + draft));
    if (start(command).waitFor() == 0) {
      // Java checks only an archive's header, so none may be seen in part, even after a power cut.
      try (var channel = FileChannel.open(draft, READ)) {
        channel.force(true);
      }
      // The launcher offers only an archive of a size that is noted here.
      Files.write(directory.resolve(Files.size(draft) + ".bytes"), new byte[0]);
      Files.move(draft, directory.resolve(ARCHIVE), ATOMIC_MOVE);
    }
    Files.deleteIfExists(draft);
    for (var list : fresh) {
      rename(list, "list");
    }
  }

  /**
   * One list from the lines of several. From Java 18 on, each numbers its classes, and the numbers
   * would clash. A lambda for one of picocli's interfaces would keep picocli out of the archive.
   */
  static List<String> merge(List<String> lines) {
    return lines.stream()
        .filter(line -> !line.contains(" source: ") && !line.matches("@lambda-proxy .*picocli/.*"))
        .map(line -> line.replaceFirst(" id: \\d+$", ""))
        .distinct()
        .toList();
  }

  /** The process holds none of the command's streams, and is told no password. */
  private Process start(List<String> command) throws IOException {
    var builder =
        new ProcessBuilder(command)
            .directory(directory.toFile())
            .redirectOutput(Redirect.DISCARD)
            .redirectError(Redirect.DISCARD);
    builder.environment().keySet().removeIf(name -> !name.matches("PATH|LANG|LC_.*|LD_.*"));
    return builder.start();
  }

  private List<Path> files(String pattern) throws IOException {
    var found = new ArrayList<Path>();
    try (var files = Files.newDirectoryStream(directory, pattern)) {
      files.forEach(found::add);
    }
    return found;
  }

  private static void rename(Path list, String extension) throws IOException {
    Files.move(list, Path.of(list.toString().replaceFirst("\\w+$", extension)), ATOMIC_MOVE);
  }

  private static String java() {
    return Path.of(System.getProperty("java.home"), "bin", "java").toString();
  }

  private static String classPath() {
    return Path.of(System.getProperty("java.class.path")).toAbsolutePath().toString();
  }
}
