@import dev.hindsight.console.*
@param Controls controls
@param String legend
<fieldset class="choices tables">
  <legend>${legend}</legend>
  @for(var instance : controls.instances())
    <label class="check"><input type="checkbox" name="table" value="${instance.name()}" checked="${controls.named().contains(instance)}"> ${instance.source()}</label>
  @endfor
</fieldset>
@if(controls.columns().isEmpty())
  <small>With exactly one table, you can filter its rows.</small>
@else
  @template.part.filters(columns = controls.columns(), filters = controls.query().filters(), legend = "Only rows where")
@endif
<label class="check"><input type="checkbox" name="children" checked="${controls.query().has("children")}"> <span>With their children <small>The rows that refer to them, such as an order's lines.</small></span></label>
