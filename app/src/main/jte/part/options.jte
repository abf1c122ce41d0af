@import dev.hindsight.console.*
@import dev.hindsight.undo.*
@param Query query
@param PreviewPage page
<form class="card stack" id="options" action="/undo">
  @template.part.hidden(query.without("mode", "table", "children", "ignore", "col", "op", "val", "missing", "fill"))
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
  <details open="${page.plan() == null || query.has("ignore") || query.has("children") || query.has("col") || query.has("missing")}">
    <summary>More options</summary>
    <div class="stack">
      <fieldset class="choices tables">
        <legend>Only these tables</legend>
        @for(var instance : page.instances())
          <label class="check"><input type="checkbox" name="table" value="${instance.name()}" checked="${page.request().tables().contains(instance.source())}"> ${instance.source()}</label>
        @endfor
      </fieldset>
      <label class="check"><input type="checkbox" name="children" checked="${page.request().breadth().takesChildren()}"> With the rows that refer to them</label>
      @if(!page.columns().isEmpty())@template.part.filters(page.columns(), query.filters())@endif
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
      </fieldset>
    </div>
  </details>
  <button>Update the preview</button>
</form>
