package dev.hindsight.database;

import static dev.hindsight.database.Parameters.invalid;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.Map;

/** Makes the driver treat TLS settings and their files as libpq does. */
final class Tls {
  private Tls() {}

  /** The folder is the one with libpq's default files. */
  static void followLibpq(Map<String, String> properties, Path folder) {
    useSystemCertificates(properties);
    if (properties.containsKey("sslfactory") || "disable".equals(properties.get("sslmode"))) {
      return;
    }
    Map.of("sslrootcert", "root.crt", "sslcert", "postgresql.crt", "sslkey", "postgresql.key")
        .forEach(
            (name, file) -> {
              if (Files.exists(folder.resolve(file))) {
                properties.putIfAbsent(name, folder.resolve(file).toString());
              }
            });
    // With "require" the driver would ignore the root certificate, and trust any server.
    if (properties.containsKey("sslrootcert")
        && Files.exists(Path.of(properties.get("sslrootcert")))) {
      properties.replace("sslmode", "require", "verify-ca");
      if (Files.exists(folder.resolve("root.crl"))) {
        throw invalid(
            "the Java driver cannot check the revocation list " + folder.resolve("root.crl"),
            "Run Hindsight as a user who has none, with a root certificate that signs only servers you trust.");
      }
    }
    var key = properties.get("sslkey");
    var certificate = properties.get("sslcert");
    if (key != null && certificate != null && Files.exists(Path.of(certificate))) {
      describeKey(properties, Path.of(key), Path.of(certificate));
    }
  }

  /** The driver would take libpq's {@code sslrootcert=system} for a file name. */
  private static void useSystemCertificates(Map<String, String> properties) {
    if (properties.remove("sslrootcert", "system")) {
      properties.putIfAbsent("sslfactory", "org.postgresql.ssl.DefaultJavaSSLFactory");
      if (!properties.computeIfAbsent("sslmode", key -> "verify-full").equals("verify-full")) {
        throw invalid(
            "sslrootcert=system proves nothing unless the host name is checked",
            "Set sslmode=verify-full.");
      }
    }
  }

  /** The driver reads one form of PEM key, and takes it for RSA unless it is told otherwise. */
  private static void describeKey(Map<String, String> properties, Path key, Path certificate) {
    try (var in = Files.newInputStream(certificate)) {
      var text = Files.readString(key, ISO_8859_1);
      if (text.contains("ENCRYPTED")) {
        throw invalid(
            "the client key "
                + key
                + " is an encrypted PEM file, which the Java driver cannot read",
            "Name as sslkey, with sslpassword, the result of:"
                + " openssl pkcs12 -export -name user -in CERT -inkey KEY -out client.p12");
      } else if (text.matches("(?s).*BEGIN \\w+ PRIVATE KEY.*")) {
        throw invalid(
            "the client key " + key + " is in an older PEM form, which the Java driver cannot read",
            "Convert it, for psql too, with: openssl pkey -in KEY -out NEW_KEY");
      }
      var publicKey =
          CertificateFactory.getInstance("X.509").generateCertificate(in).getPublicKey();
      properties.putIfAbsent("pemKeyAlgorithm", publicKey.getAlgorithm());
    } catch (IOException | CertificateException e) {
      throw invalid(
          "cannot read the client certificate %s and its key %s (%s)"
              .formatted(certificate, key, e.getClass().getSimpleName()),
          "Check sslcert and sslkey, and that this user may read both files.");
    }
  }
}
