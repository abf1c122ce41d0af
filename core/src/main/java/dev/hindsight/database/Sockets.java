package dev.hindsight.database;

import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.SocketException;
import java.util.Properties;
import javax.net.SocketFactory;
import org.jspecify.annotations.Nullable;

/**
 * Sockets that follow libpq's {@code hostaddr}, while the host's name still serves for the
 * certificate and the password file, and that pace a replication stream. Public only so that the
 * driver can make one.
 */
public final class Sockets extends SocketFactory {
  private final @Nullable String address;
  private final boolean isPaced;

  public Sockets(Properties properties) {
    address = properties.getProperty("hostaddr");
    isPaced = properties.containsKey("replication");
  }

  @Override
  public Socket createSocket() {
    return new Socket() {
      private @Nullable InputStream input;

      @Override
      public void connect(SocketAddress named, int timeout) throws IOException {
        int port = ((InetSocketAddress) named).getPort();
        super.connect(address == null ? named : new InetSocketAddress(address, port), timeout);
      }

      @Override
      public synchronized InputStream getInputStream() throws IOException {
        if (input == null) {
          input = isPaced ? PacedInput.of(this, super.getInputStream()) : super.getInputStream();
        }
        return input;
      }
    };
  }

  @Override
  public Socket createSocket(String host, int port) throws IOException {
    throw unconnectedOnly();
  }

  @Override
  public Socket createSocket(InetAddress host, int port) throws IOException {
    throw unconnectedOnly();
  }

  @Override
  public Socket createSocket(String host, int port, InetAddress local, int localPort)
      throws IOException {
    throw unconnectedOnly();
  }

  @Override
  public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort)
      throws IOException {
    throw unconnectedOnly();
  }

  private static SocketException unconnectedOnly() {
    return new SocketException("the driver connects these sockets itself");
  }
}
