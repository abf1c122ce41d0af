@import dev.hindsight.console.*
@param Frame frame
@param ConfirmPage page
@template.part.layout(frame = frame, title = page.title(), section = "Settings", body = @`
  <form class="card narrow" id="confirm" method="post" action="${page.form().path()}">
    <input type="hidden" name="csrf" value="${frame.csrf()}">
    @template.part.hidden(page.form())
    <h1>${page.title()}</h1>
    <p>${page.effect()}</p>
    @template.part.notes(lines = page.warnings())
    @if(page.discards())<label class="check"><input type="checkbox" required> I understand that this cannot be taken back</label>@endif
    <div class="actions">
      <button class="${page.discards() ? "danger" : "primary"}">${page.button()}</button>
      <a class="button" href="/settings">Cancel</a>
    </div>
  </form>
`)
