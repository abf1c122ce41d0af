@import dev.hindsight.console.*
@import dev.hindsight.undo.*
@param Frame frame
@param PreviewPage page
!{var plan = page.plan(); var verb = PreviewPage.verb(page.request()); var mode = page.request().onConflict();}
@template.part.layout(frame = frame, title = verb + " preview", section = "Undo", body = @`
  <header class="title">
    <div><h1>${verb} preview</h1><p class="dim"><bdi>${PreviewPage.scope(page.request(), frame.words())}</bdi></p></div>
    @if(page.form() != null)<a class="button" href="${page.form().toString()}">Change the time…</a>@endif
  </header>
  <div class="split">
    <div>
      @if(plan == null)
        <p class="note error" role="alert"><b>${Words.sentence(page.refusal().problem())}</b> ${Words.fix(page.refusal())}</p>
      @else
        @template.part.overreach(plan)
        @template.part.notes(lines = plan.warnings())
        @if(!plan.missingGrants().isEmpty())
          <p class="note error" role="alert"><b>Your role needs more rights to apply this.</b> Have the tables' owner run: <code>${String.join(" ", plan.missingGrants())}</code></p>
        @elseif(plan.isBlocked())
          @template.part.advice(page)
        @elseif(plan.isEmpty())
          <section class="card">
            @template.part.empty("Nothing to undo", plan.conflictCount() > 0 ? "Every row is skipped." : plan.transactionCount() > 0 ? "The selected changes cancel out, or are ignored." : "No captured change is selected.")
          </section>
        @endif
        @template.part.conflicts(plan, mode, page.whole())
        @template.part.plan(plan, page.whole())
      @endif
    </div>
    <%-- One form, so that confirming sends the options as they are shown. Enter presses its first button. --%>
    <form id="plan" method="post" action="/undo" autocomplete="off">
      <input type="hidden" name="csrf" value="${frame.csrf()}">
      <button class="unseen" formaction="/undo/options" formnovalidate tabindex="-1" aria-hidden="true"></button>
      @if(!page.ticket().isEmpty())
        <section class="card stack" id="apply">
          <input type="hidden" name="ticket" value="${page.ticket()}">
          <h2>${plan.rowCount() == 0 ? "Ready" : "Ready to write " + Words.count(plan.rowCount(), "row")}</h2>
          @for(var step : plan.structure())
            <div>${step.action().equals("drop") ? "Drop" : "Bring back"} <bdi>${step.object()}</bdi></div>
          @endfor
          @for(var table : plan.tables())
            <div>${table.name()} @template.part.counts(table.inserts(), table.updates(), table.deletes(), new String[] {"to insert", "to update", "to delete"})</div>
          @endfor
          @if(!plan.overreach().isEmpty())<p><b>${Words.count(plan.overreachCount(), "row")} beyond the tables and filters that you chose.</b></p>@endif
          <p id="mode"><b>On conflict: ${Words.name(mode)}.</b> ${page.effectOfMode()}</p>
          <p class="dim">As ${frame.role()}, in one transaction, and only if the plan is still <code>${plan.hash()}</code>. You can take it back.</p>
          <label class="check"><input type="checkbox" required> I have checked the preview</label>
          <button class="danger">${plan.rowCount() == 0 ? verb : verb + " " + Words.count(plan.rowCount(), "row")}</button>
          <p class="note warning" id="outdated" role="status" hidden>You have changed the options. Update the preview first.</p>
        </section>
      @endif
      @template.part.options(page)
      @if(!page.ticket().isEmpty())
        <section class="card stack"><h2>The same in a shell</h2><pre>hindsight ${plan.command()} --plan ${plan.hash()} --apply</pre></section>
      @endif
    </form>
  </div>
  <script src="/assets/undo.js"></script>
`)
