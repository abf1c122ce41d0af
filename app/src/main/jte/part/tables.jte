@import dev.hindsight.console.*
@import dev.hindsight.catalog.Instance
@param java.util.List<Instance> instances
@param String chosen
@param boolean allowsAll = true
<label>Table
  <select name="table">
    @if(allowsAll)<option value="">All tables</option>@endif
    @for(var instance : instances)
      <option value="${instance.name()}" selected="${instance.name().equals(chosen)}">${Words.label(instance, instances)}</option>
    @endfor
  </select>
</label>
