@import dev.hindsight.console.*
@import dev.hindsight.undo.*
@param java.util.List<Plan.Row> rows
<div class="scroll"><table class="data">
  <thead><tr><th>Action</th><th>Row</th><th>Column</th><th>Now</th><th>Restored</th></tr></thead>
  <tbody>
  @for(var row : rows)
    @for(int i = 0; i < row.cells().size(); i++)
      !{var cell = row.cells().get(i);}
      <tr class="${i > 0 ? "continued" : null}">
        <td>@if(i == 0)<span class="tag ${row.action()}">${row.action()}</span>@endif</td>
        <td>@if(i == 0)<bdi class="value">${row.row()}</bdi>@endif</td>
        <td>${cell.column()}</td>
        <td>@if(!row.action().equals("insert"))<del>@template.part.value(value = cell.now())</del>@endif</td>
        <td>@if(!row.action().equals("delete"))<ins>@template.part.value(value = cell.restored())</ins>@endif</td>
      </tr>
    @endfor
  @endfor
  </tbody>
</table></div>
