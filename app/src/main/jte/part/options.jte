@import dev.hindsight.console.*
@import dev.hindsight.undo.*
@param PreviewPage page
!{var controls = page.controls(); var query = controls.query();}
<section class="card stack" id="options">
  @template.part.hidden(controls.selection())
  <fieldset class="choices">
    <legend>If a row has changed since</legend>
    @for(var mode : OnConflict.values())
      <label class="check">
        <input type="radio" name="mode" value="${Words.name(mode)}" checked="${mode == page.request().onConflict()}">
        <span>
          @if(mode == OnConflict.ABORT)<b>Abort</b> <small>Change nothing.</small>
          @elseif(mode == OnConflict.SKIP)<b>Skip</b> <small>Leave that row, and undo the rest.</small>
          @elseif(mode == OnConflict.OVERWRITE)<b>Overwrite</b> <small>Write over the later change.</small>
          @else<b>Cascade</b> <small>Undo the later transactions too.</small>@endif
        </span>
      </label>
    @endfor
  </fieldset>
  <details open="${page.plan() == null || controls.hasMoreOptions()}">
    <summary>More options</summary>
    <div class="stack">
      @template.part.narrowing(controls, "Only these tables")
      <fieldset class="choices">
        <legend>Neither compare nor write</legend>
        @for(var name : page.request().ignored())<input name="ignore" value="${name}" aria-label="Ignored">@endfor
        <input name="ignore" placeholder="table or table.column" aria-label="A table or column to ignore">
      </fieldset>
      <fieldset class="choices">
        <legend>Where history lacks an old value</legend>
        @for(var entry : page.request().supplied().keySet())
          !{var place = query.all("missing").stream().map(String::strip).toList().lastIndexOf(entry);}
          <div class="filter"><input name="missing" value="${entry}" aria-label="Column"><input name="fill" value="${query.all("fill").get(place)}" aria-label="Value" placeholder="Its default"></div>
        @endfor
        <div class="filter"><input name="missing" aria-label="Column" placeholder="Column"><input name="fill" aria-label="Value" placeholder="Its default"></div>
        <small>NULL writes NULL. For that text, type 'NULL'.</small>
      </fieldset>
    </div>
  </details>
  @if(page.request().selection().isUndo())@template.part.changes(controls)@endif
  <button id="update" formaction="/undo/options" formnovalidate>Update the preview</button>
</section>
