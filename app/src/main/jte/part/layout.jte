@import dev.hindsight.console.*
@param Frame frame
@param String title
@param String section = ""
@param boolean showsLapses = true
@param gg.jte.Content body
<!doctype html>
<html lang="en">
<head>
  @template.part.head(title)
</head>
<body>
<a class="skip" href="#main">Skip to the content</a>
<header class="top">
  <a class="brand" href="/"><img src="/assets/icon.svg" alt="" width="22" height="22">Hindsight</a>
  <nav aria-label="Sections">
    @for(var link : new String[][] {
        {"/", "Overview", "o"}, {"/transactions", "Transactions", "t"}, {"/as-of", "As of", "a"}, {"/migrations", "Migrations", "m"},
        {"/undo", "Undo", "u"}, {"/bin", "Bin", "b"}, {"/journal", "Journal", "j"}, {"/settings", "Settings", "s"}})
      <a href="${link[0]}" data-key="${link[2]}" aria-current="${link[1].equals(section) ? "page" : null}">${link[1]}</a>
    @endfor
  </nav>
  <form class="find" role="search" action="/search"><input type="search" name="q" placeholder="Search rows" aria-label="Search rows" required></form>
  <span class="me"><b>${frame.role()}</b> on <b>${frame.database()}</b></span>
  <button class="quiet" id="theme" type="button" aria-label="Switch between light and dark" title="Light or dark">◐</button>
  <form method="post" action="/sign-out">
    <input type="hidden" name="csrf" value="${frame.csrf()}">
    <button class="quiet">Sign out</button>
  </form>
</header>
<main id="main">
  !{var backlog = frame.notices().backlog();}
  @if(backlog != null)
    <p class="note error" id="behind" role="alert">
      <b>${backlog.status().isStopped() ? "Capture has stopped" : "Capture is behind"}: history lacks the changes since @template.part.time(frame, backlog.since()).</b>
      ${backlog.cause()}
    </p>
  @endif
  @for(var notice : showsLapses ? frame.notices().lapses() : java.util.List.<String>of())
    <p class="note warning" role="status">${notice}.</p>
  @endfor
  ${body}
</main>
<footer>Times are in ${frame.words().zone().getId()}. <button class="link" type="button" popovertarget="keys">Keyboard shortcuts</button></footer>
<div id="keys" popover class="card">
  <h2>Keyboard shortcuts</h2>
  <dl class="facts">
    <dt><kbd>g</kbd> and an initial</dt><dd>Go to that section, as <kbd>g</kbd> <kbd>t</kbd> to Transactions</dd>
    <dt><kbd>j</kbd> <kbd>k</kbd></dt><dd>Next and previous row; <kbd>Enter</kbd> opens it</dd>
    <dt><kbd>x</kbd></dt><dd>Select the transaction</dd>
    <dt><kbd>n</kbd></dt><dd>Next page</dd>
    <dt><kbd>/</kbd></dt><dd>First filter</dd>
    <dt><kbd>?</kbd></dt><dd>This list</dd>
  </dl>
</div>
</body>
</html>
