@import dev.hindsight.console.*
@param java.util.List<String> lines
@param String kind = "warning"
@for(var line : lines)
  <p class="note ${kind}" role="status">${Words.sentence(line)}</p>
@endfor
