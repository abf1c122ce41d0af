package dev.hindsight.capture;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/**
 * The rows of one COPY, as a chain of pages that never moves what has been written. They are plain
 * arrays, as the job runs without the optimizing compiler, which ByteBuffer needs to be fast.
 */
final class CopyBuffer {
  /** Where rows are sent, in pieces of any length. */
  interface Sink {
    void write(byte[] bytes, int offset, int length) throws SQLException;
  }

  private static final int FIRST_PAGE = 1 << 10;
  private static final int LARGEST_PAGE = 64 << 10;

  private final Spool spool;
  private final List<Supplier<CopyPage>> fullPages = new ArrayList<>();
  private final List<CopyPage> unstamped = new ArrayList<>();
  private CopyPage page = new CopyPage(FIRST_PAGE);
  private long fullBytes;
  private int stampedPages;
  private int stampedSize;

  CopyBuffer(Spool spool) {
    this.spool = spool;
  }

  long size() {
    return fullBytes + page.size;
  }

  /** A page with room for a few more bytes: at most the size of the first page. */
  private CopyPage room(int length) {
    if (page.data.length - page.size < length) {
      turnPage();
    }
    return page;
  }

  private void turnPage() {
    fullBytes += page.size;
    fullPages.add(spool.keep(page));
    if (!spool.isSpilling()) {
      unstamped.add(page);
    }
    page = new CopyPage(Math.min(page.data.length * 2, LARGEST_PAGE));
  }

  CopyBuffer putByte(int value) {
    var to = room(1);
    to.data[to.size++] = (byte) value;
    return this;
  }

  CopyBuffer putShort(int value) {
    return putByte(value >> 8).putByte(value);
  }

  CopyBuffer putInt(int value) {
    var to = room(Integer.BYTES);
    var data = to.data;
    int at = to.size;
    data[at] = (byte) (value >> 24);
    data[at + 1] = (byte) (value >> 16);
    data[at + 2] = (byte) (value >> 8);
    data[at + 3] = (byte) value;
    to.size = at + Integer.BYTES;
    return this;
  }

  CopyBuffer putLong(long value) {
    return putInt((int) (value >> 32)).putInt((int) value);
  }

  CopyBuffer put(byte[] source) {
    return put(source, 0, source.length);
  }

  CopyBuffer put(byte[] source, int offset, int length) {
    for (int done = 0; done < length; ) {
      var to = room(1);
      int part = Math.min(length - done, to.data.length - to.size);
      System.arraycopy(source, offset + done, to.data, to.size, part);
      to.size += part;
      done += part;
    }
    return this;
  }

  /** A length and that many bytes. Most values fit into the page, and then take one step. */
  void putCounted(byte[] source, int offset, int length) {
    putInt(length);
    var to = page;
    if (length <= to.data.length - to.size) {
      System.arraycopy(source, offset, to.data, to.size, length);
      to.size += length;
    } else {
      put(source, offset, length);
    }
  }

  void leaveHole(int width) {
    room(width).leaveHole(width);
  }

  /** Fills the holes that are in memory with the LSN of the transaction that just committed. */
  void stamp(byte[] lsn) {
    for (var full : unstamped) {
      full.fillHoles(lsn);
    }
    unstamped.clear();
    page.fillHoles(lsn);
    stampedPages = fullPages.size();
    stampedSize = page.size;
  }

  /** Drops the open transaction's rows, and says whether any are left. No more can be added. */
  boolean dropUnstamped() {
    if (stampedPages < fullPages.size()) {
      page = fullPages.get(stampedPages).get();
      fullPages.subList(stampedPages, fullPages.size()).clear();
    }
    page.size = stampedSize;
    return stampedPages > 0 || stampedSize > 0;
  }

  /** Sends everything. A batch ends with the transaction that spilled, so that has the last LSN. */
  void sendTo(Sink sink, byte[] lastLsn) throws SQLException {
    for (var kept : fullPages) {
      var full = kept.get();
      full.fillHoles(lastLsn);
      sink.write(full.data, 0, full.size);
    }
    sink.write(page.data, 0, page.size);
  }
}
