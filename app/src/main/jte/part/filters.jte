@import dev.hindsight.console.*
@import dev.hindsight.history.*
@param java.util.List<Column> columns
@param java.util.List<Filter> filters
@param String prefix = ""
@param String legend = "Where"
<%-- Those in force, and a line for one more. --%>
@for(int i = 0; i <= filters.size(); i++)
  !{var filter = i < filters.size() ? filters.get(i) : new Filter("", Filter.Operator.EQ, "");}
  !{var isExact = columns.stream().map(Column::name).toList().contains(filter.column());}
  <fieldset class="filter">
    <legend>${i == 0 ? legend : "And"}</legend>
    <select name="${prefix}col" aria-label="Column">
      <option value="">${i < filters.size() ? "(remove)" : "Column"}</option>
      @for(var column : columns)
        <option value="${column.name()}" selected="${isExact ? column.name().equals(filter.column()) : filter.mayName(column)}">${Words.column(column.name())}</option>
      @endfor
    </select>
    <select name="${prefix}op" aria-label="Operator">
      @for(var operator : Filter.Operator.values())
        <option value="${Words.name(operator)}" selected="${operator == filter.operator()}">${operator.label()}</option>
      @endfor
    </select>
    <input name="${prefix}val" value="${filter.value()}" aria-label="Value" placeholder="Value" size="12">
  </fieldset>
@endfor
