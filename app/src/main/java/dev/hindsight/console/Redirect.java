package dev.hindsight.console;

/** Sends the browser to another address, in place of a page. */
record Redirect(Query address) implements PageModel {
  @Override
  public String template() {
    throw new IllegalStateException("a redirect is followed, not shown");
  }
}
